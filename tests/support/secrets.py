"""A fake credential of each of the 30 shapes, built at run time so that no scanner trips over this file."""

import random
import string

_dice = random.Random(30)
ALNUM = string.ascii_letters + string.digits
SAFE, HEX, BASE64 = ALNUM + "-_", "0123456789abcdef", ALNUM + "+/"


def _run(length, alphabet=ALNUM):
    return "".join(_dice.choices(alphabet, k=length))


def _tokens():
    """Pairs of the text to plant and the part of it that must not survive."""

    def whole(prefix, secret, suffix=""):
        return prefix + secret + suffix, secret

    marker = "T3Bl" + "bkFJ"
    key = "PRIVATE " + "KEY"
    return [
        whole("sk-ant-" + "api03-", _run(93, SAFE), "AA"),
        whole("sk-ant-" + "oat01-", _run(90, SAFE)),
        whole("sk-" + "proj-" + _run(74, SAFE) + marker, _run(74, SAFE)),
        whole("sk-" + _run(20) + marker, _run(20)),
        whole("sk-or-" + "v1-", _run(64, HEX)),
        whole("AI" + "za", _run(35, SAFE)),
        whole("hf" + "_", _run(34, string.ascii_letters)),
        whole("api_" + "org_", _run(34, string.ascii_letters)),
        whole("gsk" + "_", _run(10)),
        whole("xai" + "-", _run(30)),
        whole("pplx" + "-", _run(48)),
        whole("tvly" + "-", _run(10)),
        whole("fc" + "-", _run(10)),
        whole("r8" + "_", _run(10)),
        whole("AK" + "IA", _run(16, string.ascii_uppercase + "234567")),
        whole("AB" + "SK", _run(109, BASE64)),
        whole("bedrock-api" + "-key-", _run(60, BASE64)),
        whole("gh" + "p_", _run(36)),
        whole("github" + "_pat_", _run(82, ALNUM + "_")),
        whole("glpat" + "-", _run(20, SAFE)),
        whole("glpat" + "-" + _run(27, SAFE) + ".", _run(9)),
        whole("xox" + "b-1234567890-1234567890-", _run(24)),
        whole("https://hooks.slack" + ".com/services/T0/", _run(44, BASE64)),
        whole("https://api.telegram.example/bot123456789" + ":A", _run(34, SAFE), "/getMe"),
        whole("syt" + "_", _run(10)),
        whole("sk_" + "live_", _run(24)),
        whole("SG" + ".", _run(22, SAFE) + "." + _run(43, SAFE)),
        whole("npm" + "_", _run(36)),
        whole("pypi-" + "AgEIcHlwaS5vcmc", _run(60, SAFE)),
        whole("ntn" + "_12345678901", _run(35)),
        whole("dop" + "_v1_", _run(64, HEX)),
        whole("hvs" + ".", _run(95, SAFE)),
        whole("ey" + "J" + _run(20, SAFE) + ".ey" + _run(30, SAFE) + ".", _run(43, SAFE)),
        whole("ey" + "J" + _run(20) + ".ey", _run(30), "."),
        whole(f"-----BEGIN RSA {key}-----\n{_run(64, BASE64)}\n", _run(64, BASE64), f"\n-----END RSA {key}-----"),
        whole("AGE-SECRET" + "-KEY-1", _run(58, "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L")),
        whole("Authorization" + ": Bearer ", _run(8)),
        whole('"X-Api-' + 'Key": "', _run(12), '"'),
        whole("postgresql://app" + ":", _run(10) + "/#?", "@db.example/app"),
        whole("redis://" + ":", _run(10), "@cache.example"),
    ]


TOKENS = _tokens()
ALL = " \n".join(text for text, _secret in TOKENS)


def assert_clean(text):
    assert [secret for _text, secret in TOKENS if secret[-8:] in text or secret[:8] in text] == []

"""The shapes of credentials and of personal data.

Each pattern runs in linear time: it starts at a literal, and whatever can fail after an unbounded run is optional or
bounded.
Where a pattern has a group named `secret`, only that is replaced, and a match without it is none.
"""

from __future__ import annotations

from typing import NamedTuple


class Shape(NamedTuple):
    kind: str
    signs: tuple[str, ...]  # the pattern is tried only on text that has one of these, in lower case
    pattern: str
    starts_word: bool = False  # the prefix is common enough to need a boundary before it


_ALNUM, _SAFE, _BASE64 = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9+/=]"
HEADERS = "(?:proxy-)?authorization|(?:x-(?:goog-)?)?api[-_]?key|x-auth-token|x-api-token"
_QUOTE = r"""(?:\\{0,8}["'])?"""

CREDENTIALS = (
    Shape(
        "private_key",
        ("private key",),
        # Without its end line, as in cut-off output, the key runs as far as the text looks like one.
        r"-----BEGIN[A-Z0-9 ]{0,40}PRIVATE KEY(?: "
        r"BLOCK)?-----(?:[\w+/=\s\\:,.()]|-(?!----))*(?:-----END[A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----)?",
    ),
    Shape("private_key", ("age-secret-key-1",), "AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    Shape("anthropic", ("sk-ant-",), f"sk-ant-{_SAFE}{{16,}}"),
    Shape("openrouter", ("sk-or-v1-",), f"sk-or-v1-{_ALNUM}{{32,}}"),
    Shape("openai", ("sk-",), f"sk-(?:(?:proj|svcacct|admin)-{_SAFE}{{40,}}|{_ALNUM}{{20}}T3BlbkFJ{_ALNUM}*)"),
    Shape("openai", ("sk-",), f"sk-{_ALNUM}{{32,}}", starts_word=True),
    Shape("google", ("aiza",), f"AIza{_SAFE}{{35,}}"),
    Shape("hugging_face", ("hf_", "api_org_"), f"(?:hf|api_org)_{_ALNUM}{{34,}}"),
    Shape("groq", ("gsk_",), f"gsk_{_ALNUM}{{10,}}"),
    Shape("xai", ("xai-",), f"xai-{_ALNUM}{{30,}}"),
    Shape("perplexity", ("pplx-",), f"pplx-{_ALNUM}{{40,}}"),
    Shape("tavily", ("tvly-",), f"tvly-(?:dev-|prod-)?{_ALNUM}{{10,}}"),
    Shape("firecrawl", ("fc-",), f"fc-(?![a-z]{{1,19}}\\b){_ALNUM}{{10,}}", starts_word=True),
    Shape("replicate", ("r8_",), f"r8_{_ALNUM}{{10,}}", starts_word=True),
    Shape("aws", ("akia", "asia", "abia", "acca"), "(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}"),
    Shape("bedrock", ("absk", "bedrock-api-key-"), f"ABSK{_BASE64}{{100,}}|bedrock-api-key-[A-Za-z0-9+/=_-]{{8,}}"),
    Shape("github", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), f"gh[pousr]_{_ALNUM}{{30,}}"),
    Shape("github", ("github_pat_",), "github_pat_[A-Za-z0-9_]{50,}"),
    Shape("gitlab", ("glpat-", "gldt-", "glrt-"), f"gl(?:pat|dt|rt)-{_SAFE}{{20,}}(?:\\.{_ALNUM}+)*"),
    Shape("slack", ("xox", "xapp-"), "(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    Shape(
        "slack_webhook",
        ("hooks.slack.com",),
        r"hooks\.slack\.com\\*/(?:services|workflows|triggers)\\*/(?P<secret>(?:[A-Za-z0-9+=]|\\{0,8}/){20,})",
    ),
    Shape("telegram", (":a",), f"[0-9]{{5,16}}:A{_SAFE}{{34,}}"),
    Shape("matrix", ("syt_",), "syt_[A-Za-z0-9_]{10,}"),
    Shape("stripe", ("k_live_", "k_test_", "k_prod_"), f"[sr]k_(?:live|test|prod)_{_ALNUM}{{10,}}", starts_word=True),
    Shape("sendgrid", ("sg.",), r"SG\.[A-Za-z0-9_.=-]{66,}"),
    Shape("npm", ("npm_",), f"npm_{_ALNUM}{{36,}}"),
    Shape("pypi", ("pypi-ageichlwas5vcmc",), f"pypi-AgEIcHlwaS5vcmc{_SAFE}{{40,}}"),
    Shape("notion", ("ntn_",), f"ntn_[0-9]{{11}}{_ALNUM}{{30,}}"),
    Shape("digitalocean", ("_v1_",), "do[por]_v1_[0-9a-f]{64}"),
    Shape("vault", ("hvs.", "hvb."), f"hv[sb]\\.{_SAFE}{{80,}}"),
    Shape("jwt", (".ey",), f"ey{_SAFE}{{6,}}(?P<tail>\\.ey{_SAFE}{{4,}}\\.{_SAFE}*(?:\\.{_SAFE}+)*)?"),
    Shape(
        "http_credentials",
        ("authorization", "api-key", "apikey", "-token"),
        # Code that builds a header from a variable or a call is left alone.
        f"(?i:(?:proxy-)?authorization|(?:x-(?:goog-)?)?api-?key|x-auth-token|x-api-token){_QUOTE}[ \\t]{{0,8}}:[ "
        f"\\t]{{0,8}}{_QUOTE}"
        r"""(?:(?i:bearer|basic|token)[ \t]{1,8})?(?P<secret>[^\s"'\\,;(){}<>\[\]$`]{8,})(?P<code>[(\[])?""",
    ),
    Shape(
        "url_password",
        ("://",),
        r"""://[^\s:/@"'\[]{0,256}:(?P<secret>(?!\$?\{|\d{1,5}/)[^\s@"\[]{1,256}(?:@[^\s@/"]{1,64}(?=@))?)@""",
    ),
)

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_HEXTET = "[0-9A-Fa-f]{1,4}"
PERSONAL = {
    "email": (Shape("email", ("@",), r"[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,6}\.[A-Za-z]{2,24}"),),
    "phone": (
        Shape("phone", ("+",), r"\+[1-9](?:[ .()-]{0,2}[0-9]){7,14}(?![0-9])", starts_word=True),
        Shape("phone", ("-", "."), r"(?:\([0-9]{3}\) ?|[0-9]{3}[.-])[0-9]{3}[.-][0-9]{4}(?![\w-])", starts_word=True),
    ),
    "ip": (
        Shape("ip", (".",), rf"(?<![0-9.]){_OCTET}(?:\.{_OCTET}){{3}}(?!\.?[0-9])"),
        Shape(
            "ip",
            (":",),
            rf"(?:(?:{_HEXTET}:){{7}}{_HEXTET}|[0-9A-Fa-f]{{4}}:(?:{_HEXTET}:){{0,5}}:{_HEXTET}(?::{_HEXTET}){{0,5}})(?![\w:])",
            starts_word=True,
        ),
    ),
}

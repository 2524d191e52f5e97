"""The words of a text that can tell one conversation from another, in scripts with and without spaces."""

from __future__ import annotations

import re
import sys
import unicodedata

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Myanmar, Khmer, kana, Han
UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"(?:(?![{_UNSPACED}])[^\W_])+(?:[-_./#:](?:(?![{_UNSPACED}])[^\W_])+)*")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
RESUMING = re.compile(
    r"\b(?:back (?:to|on|at|with)|again|continu|pick(?:ing)? up|follow(?:ing)?[ -]up|update(?: "
    r"on|:)|still|earlier|yesterday|last time"
    r"|you (?:said|suggested|gave|mentioned|wrote)|as discussed|more on|carry(?:ing)? on|returning to|so i "
    r"(?:did|tried)"
    r"|nochmal|zurück zu|weiter mit|wieder|sigo|volviendo|vuelvo|retomo|otra vez|de "
    r"nuevo|retour|reprend|продолж|снова|опять|верн[её]|возвращ)"
    r"|接着|继续|回到|上次|昨天|刚才|続き|さっき|昨日|先日|ต่อจาก|กลับมา|이어서|아까",
    re.IGNORECASE,
)
_PIECE = re.compile(r"[^\W_]+")
_HIRAGANA = re.compile("[\u3040-\u309f]")
_ACCENT = re.compile("[\u0300-\u036f]")
_STEM = 6
COMMON = frozenset(
    """a about above after again against all also am an and any are as at back be because been
    before being below between both but by can     cannot could did do does doing don done down each
    else even every few for from get give go going got had has have having he hello help     her
    here hey hi him his how i if in into is it its just keep keeps know let like ll look make may me
    might more most much must my need     needs no not now of off ok okay on once one only or other
    our out over own please re right s same see she should so some still such sure     t take tell
    than thank thanks that the their them then there these they this those through to too try under
    until up us use using ve     very want was way we well were what when where which while who why
    will with without would yes yet you your     der die das den dem ein eine einen einem einer und
    oder aber ist sind hat habe kann ich du er sie wir mir mich für mit von zu zum zur     im auf
    aus bei nach nicht noch nur auch dann wenn dass hier bitte hilf mein meine meinen meinem wie
    el la los las un una de del en es que qué por para con mi tu su se al lo como cómo pero si más
    muy ya hay está tengo puedo ayúdame aquí     le les des du au aux et ou est sont dans sur avec
    pas qui ce mon ma mes pour je vous une voici     и в на не с что как по для мне я из за от это у
    к но или если то же бы уже ещё еще чтобы при до так вот мой меня нужно помоги""".split()  # noqa: SIM905
)


def tokens(text: str) -> list[str]:
    """Whole words in lower case; names such as app.py or INV-1043 stay in one piece."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def terms(text: str, common: frozenset[str] = COMMON) -> list[str]:
    """Stems of words and of the parts of names, and for scripts without spaces, short runs of characters."""
    found = []
    for token in tokens(text):
        pieces = _PIECE.findall(token)
        found += [token] * (len(pieces) > 1) + [
            stem(piece) for piece in pieces if piece not in common and (len(piece) > 1 or piece.isdigit())
        ]
    for run in UNSPACED_RUN.findall(unicodedata.normalize("NFKC", text)):
        width = 3 if run[0] < "\u3040" else 2  # alphabets need longer runs than ideographs
        grams = (run[at : at + width] for at in range(max(1, len(run) - width + 1)))
        found += [gram for gram in grams if not _HIRAGANA.search(gram)]  # hiragana is mostly grammar
    return [sys.intern(term) for term in found]


def stem(word: str) -> str:
    if not word.isalpha():
        return word
    if not word.isascii():  # accents are often left out
        word = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))
    for ending in ("ing", "ed", "es", "s", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending)[:_STEM]
    return word[:_STEM]

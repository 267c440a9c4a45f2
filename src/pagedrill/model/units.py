"""Numbers, shares, temperatures and speeds as people write them."""

import re
import unicodedata
from decimal import Decimal

NUMBER = r"\d{1,20}(?:[.,]\d{1,40})?|\.\d{1,40}"
_THOUSANDS = r"[1-9]\d{0,2}(?:[, '\u2019]\d{3})+"
_GENERATIONS = {"qdr": 40, "fdr": 56, "edr": 100, "hdr100": 100, "hdr": 200, "ndr200": 200, "ndr": 400, "xdr": 800}


def read_number(text: str) -> Decimal:
    """One that matches `NUMBER`. A comma is a decimal one, unless it could as well mark thousands."""
    if re.fullmatch(_THOUSANDS, text):
        raise ValueError(f"'{text}' could be {text.replace(',', '')} or {text.replace(',', '.')}; write one of these")
    return Decimal(text.replace(",", "."))


def plain_count(text: str) -> str:
    """A whole number without its marks for thousands."""
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise ValueError(f"the point in '{text}' could mark thousands or decimals; write the number without it")
    return re.sub(r"\D", "", text) if re.fullmatch(_THOUSANDS, text) else text


def _plain(text: str) -> str:
    raised = re.sub("[\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+", r"^\g<0>", text.replace("\u00ba", "\u00b0"))
    return re.sub("[\u2212\u2013]", "-", unicodedata.normalize("NFKC", raised)).strip().lower()


def read_share(text: str) -> float:
    """`90%`, `0.9`, `1e-12` or `1 x 10^-12`."""
    plain = _plain(text)
    if found := re.fullmatch(rf"({NUMBER})\s*(%|per ?cent)?", plain):
        return float(read_number(found[1]) / (100 if found[2] else 1))
    if found := re.fullmatch(rf"(?:({NUMBER})\s*(?:e|[x*\u00d7\u00b7]\s*10\^)|10\^)([-+]?\d{{1,3}})", plain):
        return float(read_number(found[1] or "1").scaleb(int(found[2])))
    raise ValueError(f"'{text}' is not a share; write it as 90%, 0.9 or 1e-12")


def read_celsius(text: str) -> float:
    """`85`, `85 °C` or `185 °F`."""
    found = re.fullmatch(rf"({NUMBER})\s*(?:\u00b0|deg(?:rees?)?\.?)?\s*(?:c|celsius|(f|fahrenheit))?", _plain(text))
    if not found:
        raise ValueError(f"'{text}' is not a temperature; write it as 85 °C")
    degrees = read_number(found[1])
    return float(round((degrees - 32) * 5 / 9, 2) if found[2] else degrees)


def read_link_speed(text: str) -> float:
    """In Gb/s: `400`, `400 Gb/s`, `400G`, or the name of an InfiniBand generation. `GB` would be bytes."""
    plain = _plain(text)
    found = re.fullmatch(rf"({NUMBER})\s*(?:g(?:b(?:it)?(?:/s|ps|e)?)?)?", plain)
    speed = float(read_number(found[1])) if found and "GB" not in text else _GENERATIONS.get(plain, 0)
    if not 1 <= speed <= 6400:
        raise ValueError(f"'{text}' is not a link's speed; write it in gigabits, such as 400 Gb/s")
    return speed

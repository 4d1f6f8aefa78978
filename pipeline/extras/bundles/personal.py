"""Removes card, bank account, identity and phone numbers. Each is told by its check digits, layout or label."""

import re

_MASK = "[NUMBER]"
_START, _END = r"(?<![A-Za-z0-9_./+-])", r"(?![A-Za-z0-9_]|[.-]\d)"
_ANY_NUMBER = re.compile(r"\d[\d ().-]{5}|\d\d[A-Z ]{4}")
_CARD = re.compile(
    rf"{_START}[2-6]\d{{3}}(?:([ -]?)\d{{4}}\1\d{{4}}\1\d{{4}}(?:\d{{3}})?|([ -]?)\d{{6}}\2\d{{4,5}}){_END}"
)
_IBAN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{2}\d\d(?:[ -]?[A-Z0-9]){11,30}")
_BY_LAYOUT = re.compile(
    rf"{_START}(?:\d{{3}}-\d\d-\d{{4}}"  # United States social security
    r"|\d{3}\.\d{3}\.\d{3}-\d\d"  # Brazilian CPF
    r"|\d{6}-[1-4]\d{6}"  # Korean resident number
    r"|[A-Z]{2} \d\d \d\d \d\d [A-D]"  # British national insurance
    r"|\+[1-9]\d{9,13}|\+[1-9]\d{0,2}(?=(?:[ ().-]{0,2}\d){8})"
    r"(?:[ .-]?\(\d{1,4}\) ?\d{1,8}|[ -]\d{1,12}|\.\d{3})(?:[ .-]\d{2,8}){0,4}"
    r"|(?:1[ -])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}"
    r"|0[1-9](?:[ .]\d\d){4}|0[1-9]\d{0,2}[ -]\d{3,4}[ -]\d{4}|0[1-9]\d{3} \d{6})"
    rf"{_END}"
)
_BY_LABEL = re.compile(
    r"((?:(?<![a-z])(?:(?:tele|cell)?phone|mobile|tel|fax|whatsapp|call (?:me|her|him|them)|ssn|social security|iban"
    r"|(?:bank )?account[ _]?(?:number|no|#)|bank account|acct|routing|sort code|card[ _]?(?:number|no)|credit card"
    r"|passport|tax id|téléphone|tél|teléfono|telefon[eo]?|handy|celular|konto(?:nummer)?|compte|cuenta|conta|conto"
    r"|телефон|сч[её]т)(?:[ _]?(?:number|no\.?))?(?![a-z])"
    r"|电话|手机号?|账号|卡号|身份证号?|電話(?:番号)?|口座番号|전화번호|계좌번호)"
    r"""(?: is| at| on|[是は는])?[\s"'\\:：=#.]{0,6})"""
    r"""(?!\d{4}-\d\d-\d\d)\+?\(?\d(?:[ ()./-]{0,2}\d){5,19}X?(?![A-Za-z0-9])""",
    re.IGNORECASE,
)


def without_personal_numbers(text: str) -> str:
    if not _ANY_NUMBER.search(text):
        return text
    text = _IBAN.sub(_without_iban, text)
    text = _CARD.sub(lambda found: _MASK if _passes_luhn(found[0]) else found[0], text)
    return _BY_LABEL.sub(rf"\1{_MASK}", _BY_LAYOUT.sub(_MASK, text))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(digits[::2] + [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]) % 10 == 0


def _without_iban(found: re.Match[str]) -> str:
    """The match may run on into the next word, so each end of a word is tried."""
    for end in range(found.end(), found.start() + 14, -1):
        compact = re.sub("[ -]", "", found.string[found.start() : end])
        following = found.string[end : end + 1]
        if len(compact) < 15 or (following.isascii() and following.isalnum()):
            continue
        if int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1:
            return _MASK + found.string[end : found.end()]
    return found[0]

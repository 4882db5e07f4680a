"""Whether "NA" is a place, North America or Namibia, rather than R's missing value."""

from typing import Literal

import pandas as pd

from rowkin.data.kinds.source import ColumnSource

_REGIONS = (
    "EU EUR EMEA APAC APJ LATAM MEA MENA ANZ ROW INTL ASIA EUROPE AFRICA OCEANIA AS AF SA OC AN"
)
# Also American Samoa, Afghanistan, Saudi Arabia, and abbreviations of much else.
_AMBIGUOUS_REGIONS = {"AS", "AF", "SA", "OC", "AN"}
# ISO 3166-1, and the UK.
_COUNTRIES = """
AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT
BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH
ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT
HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS
LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ NC NE NF NG NI NL
NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW SA SB SC SD SE SG SH
SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG UK
UM US UY UZ VA VC VE VG VI VN VU WF WS YE YT ZA ZM ZW
"""
_US_STATES = """
AK AL AR AZ CA CO CT DC DE FL GA HI IA ID IL IN KS KY LA MA MD ME MI MN MO MS MT NC ND NE NH NJ NM
NV NY OH OK OR PA RI SC SD TN TX UT VA VT WA WI WV WY
"""
# A list of countries usually has a few codes of its own.
_NEARLY_ALL = 0.9


def judge_na(source: ColumnSource, others: pd.Series) -> Literal["level", "missing", "ask"]:
    """Judge by the column's `others` spellings, and by how the file leaves its numbers out."""
    codes = set(others.str.upper()) - {""}
    regions = codes & set(_REGIONS.split())
    is_regions = bool(regions - _AMBIGUOUS_REGIONS) or (len(codes) > 1 and regions == codes)
    n_countries = len(codes & set(_COUNTRIES.split()))
    is_countries = n_countries >= max(2, _NEARLY_ALL * len(codes))
    if not (is_regions or is_countries) or codes <= set(_US_STATES.split()):
        return "missing"
    style = source.evidence.missing_style()
    if style == "NA":
        # Beside "Europe", North America would be spelled out too.
        are_abbreviated = set(others) - {""} == codes
        return "ask" if is_regions and are_abbreviated else "missing"
    has_blanks = (others == "").any() or source.cells.isna().any()
    # Only a text file needs a word for a missing value.
    if is_regions or style == "blank" or has_blanks or not source.table.is_text:
        return "level"
    return "ask"

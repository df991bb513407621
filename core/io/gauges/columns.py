"""Header patterns and units of the columns in a gauge file."""

from ...language import Message
from ..tables.headers import ISSUE_TIME, LEAD_TIME, TIME_HEADER_PATTERNS
from ..tables.numbers import Unit
from .units import CUBIC_METRE, LENGTH_UNITS

COLUMN_BY_ROLE = {
    "inflow": "inflow_cms",
    "rain": "rain_mm",
    "release": "release_cms",
    "level": "level_m",
    "storage": "storage_m3",
}

ROLE_LABELS = {
    "time": Message("time"),
    "start": Message("start"),
    "end": Message("end"),
    "group": Message("station"),
    "member": Message("member"),
    "quality": Message("quality flag"),
    "kind": Message("forecast mark"),
    "inflow": Message("inflow"),
    "rain": Message("rain"),
    "release": Message("release"),
    "level": Message("level"),
    "storage": Message("storage"),
}

MISSING_CODES = (9999, 9999.9, 99999, 999999)

QUALITY_WORD = r"quality|qual|qa?q?c|qartod|flags?|品[質质管]|[質质][量控]|檢核|旗標|[標标註][記记]"
# A factor, a base unit and a period, each optional, in a normalised header. `parse_unit` interprets them.
_UNIT_SUFFIX = (
    r"(x?10+|10[2-9]|1e\d|k|thousands?|millions?|[十百千萬万億亿]+)?"
    r"(((h|m|da)?m3|ft3|cm[sdh]|cfs|mcm|cumecs?|cusecs?|acref(ee)?t|立方(公尺|米)|噸)((per)?(s|h|d|sec|hour|day|[秒日])1?)?)?"
)
# Unrelated quantities whose headers have a unit or a word in common with the supported ones.
_OTHER_QUANTITIES = (
    r"evap|蒸[發发散]|^p?et[0o]?(mm|fao|$)|snow|雪|soil|water$|prob|chance|機率|概率"
    r"|status|flag|qc|quality|attributes|type|code|units?$"
    r"|(?<!\d)hours|precphour|duration|時數|时数|延時|日數|days"
    r"|diff|ratio(?!n)|normal|anomal|std(d?ev)?(mm)?$|spread"
)
_FLOW_EXCLUSIONS = rf"(?!.*({_OTHER_QUANTITIES}|cum(?!ec)|累[積计計积]))"
_RAIN_EXCLUSIONS = (
    rf"(?!.*({_OTHER_QUANTITIES}|runoff|[逕径]流|level|水位|^drain"
    r"|depth(?<!raindepth)(?<!falldepth)|(time|時間)(lst)?$))"
)
_TIME_SUFFIX = r"(date)?(time)?(utc|local|lst)?\d{0,4}"
GAUGE_HEADER_PATTERNS = TIME_HEADER_PATTERNS | {
    "time": (
        *TIME_HEADER_PATTERNS["time"],
        r"(time|valid)?(period|range|interval)|時段|时段|期間|起[迄訖止](時間|时间)|forecasttime",
    ),
    "issue": (ISSUE_TIME,),
    "lead": (rf"{LEAD_TIME}|lead(time)?|step",),
    "start": (
        rf"(period|valid|interval|time|date|hour)?(start(ing)?|begin(ning)?|from){_TIME_SUFFIX}"
        r"|([開开起]始|起)(日期)?(時間|时间)?",
    ),
    "end": (
        rf"(period|valid|interval|time|date|hour)?(end(ing)?|stop|until|to){_TIME_SUFFIX}"
        r"|([結结]束|[終终截]止|迄)(日期)?(時間|时间)?",
    ),
    "quality": (
        rf"(?!.*((water|air)quality|after|已)).*({QUALITY_WORD})(codes?|control|tests?|代?碼|結果)?\d?|(qc|flag)(?!.*mm$).+",
    ),
    "member": (
        r"(ens(emble)?)?(member|mem)(id|no|number)?|ens(emble)?|number|reali[sz]ation|model|scenario|run"
        r"|情境|(系集)?成[員员]",
    ),
    "group": (
        r"(station|stn|sta|st|site|gau?ge|location|reservoir)(id|identifier|no|name|code|number)?|name|id"
        r"|([測测]|雨量)?站(名稱?|[號号碼点]|代[碼號])?|水[庫库](名稱|代[碼號])?",
    ),
    "depth": ("runoff(mm|cm|in|m)",),  # A weather model's runoff depth is not an inflow.
    "release": (
        rf"(total)?(release|outflow|qout){_UNIT_SUFFIX}"
        rf"|[總总]?(出流|放流|出水|放水|出[庫库]流)量?{_UNIT_SUFFIX}",
        rf"{_FLOW_EXCLUSIONS}.*(release|outflow|出流量|放流量).*",
    ),
    "inflow": (
        rf"(inflow|qin){_UNIT_SUFFIX}|(進流|进流|入流|進水|入[庫库]流)量?{_UNIT_SUFFIX}",
        rf"{_FLOW_EXCLUSIONS}.*(inflow|[進进入]流量|進水量).*",
        rf"(q|qobs|(stream)?flow|discharge|runoff){_UNIT_SUFFIX}"
        rf"|(?!.*[出放洩泄]).*流量{_UNIT_SUFFIX}",
    ),
    # Matches every candidate rain column. `select_rain_columns` selects among them.
    "rain": (
        rf"{_RAIN_EXCLUSIONS}(.*(rain|precip|precp|prcp|showers|雨量|降水|降雨|雨[強强]).*|.+(mm|毫米|公釐)"
        r"|(pr?|ppt?|tp|prate|apcp|qpf)(\d+h|mm|in|m)?|雨|(past|rr?)\d+(h|hr|min)|\d+(小[時时]|分鐘)"
        r"|(ens|member|mem|m(?=0)|成[員员])\d+)",
    ),
    "length": (r"(accum(ulation)?)?(period|interval|window)(length)?(h|hrs?|hours)|時距",),
    # The length of either the period or the rain within it.
    "duration": (r"(duration|length|hours)(h|hrs?|hours)?|延時|歷時|時數",),
    "coordinate": (r"lat(itude)?|lon(gitude)?|[緯纬經经]度",),
    "unit": (r"(rain|precip\w*)?units?|單位",),
    "value": ("value",),  # `apply_source_defaults` may identify the quantity.
    "level": (
        r"(reservoir|pool)?(water)?(level|stage|elevation)(c?m|ft|feet|masl)?|waterheight|(水[庫库])?水位(c?m|公[尺分])?",
    ),
    "storage": (
        rf"((useful|effective|active|reservoir)?storage(?!capacity)|(有效)?蓄水量){_UNIT_SUFFIX}"
        r"|effectivewaterstoragecapacity",
    ),
}

# The units that are offered as options, and accepted in cells. `parse_unit` accepts more in a header.
_TEN_THOUSAND = r"(10,?000|10\^?4|1e4|[萬万])\s*"
_MILLION = r"(10\^?6|1e6|million|百[萬万])\s*"
# A flow in one of these units is a volume over the row's period.
VOLUME_UNITS = {
    "1e6 m3": Unit(rf"{_MILLION}{CUBIC_METRE}|mcm", 1e6),
    "1e4 m3": Unit(_TEN_THOUSAND + CUBIC_METRE, 1e4),
    "1e3 m3": Unit(rf"(1,?000|10\^?3|1e3|千)\s*{CUBIC_METRE}", 1e3),
    "m3": Unit(rf"{CUBIC_METRE}(?!\s*/)", 1),
}
FLOW_UNITS = {
    "1e4 m3/day": Unit(rf"{_TEN_THOUSAND}{CUBIC_METRE}\s*[/_]\s*(d|day|日|天)", 1e4 / 86400),
    "m3/s": Unit(rf"{CUBIC_METRE}\s*[/_ ·]?\s*(s(-1)?|sec|每?秒)|cms|cumecs?|秒立方(公尺|米)", 1),
    "m3/day": Unit(rf"{CUBIC_METRE}\s*[/_]\s*(d|day|日|天)|cmd", 1 / 86400),
    "m3/h": Unit(rf"{CUBIC_METRE}\s*[/_]\s*(h|hr|hour)", 1 / 3600),
    "cfs": Unit(r"cfs|cusecs?|ft\^?3/s", 0.3048**3),
}
DEPTH_UNITS = {
    "0.1 mm": Unit(r"0\.1 ?mm|1/10 ?mm|tenths[ _](of (a )?)?mm|10\^?-1 ?mm", 0.1),
    "0.01 in": Unit(r"0\.01 ?in(ch(es)?)?|hundredths of (an )?inch(es)?", 0.254),
    "mm": Unit(r"mm|millimet(re|er)s?|毫米|公釐|公厘|(kg|l)[ _.·]?(/ ?m\^?2|m(\^|\*\*)?-2|m2)", 1),
    "cm": Unit("cm|centimet(re|er)s?|公分|厘米", 10),
    "m": Unit(r"(?<!μ)m(?![\d^])|met(re|er)s?|公尺|米", 1000),
    "in": Unit(r"in(?=\W*$|\s*/|[ _]per)|inch(es)?|英[吋寸]|\w*rainin$", 25.4),
}
# The choices offered to the user.
RAIN_UNITS = ("mm", "mm/h", "mm/day", "0.1 mm", "cm", "m", "in", "in/h", "kg/m2/s")
UNITS_BY_ROLE = {
    "inflow": FLOW_UNITS,
    "release": FLOW_UNITS,
    "level": LENGTH_UNITS,
    "storage": VOLUME_UNITS,
}
DEFAULT_UNIT_BY_ROLE = {"inflow": "m3/s", "release": "m3/s", "level": "m", "storage": "m3"}

"""The recognised column names of a track table, and the options that override the reader's inferences."""

from dataclasses import dataclass

from ..tables.headers import ISSUE_TIME, LEAD_TIME, TIME_HEADER_PATTERNS, Vocabulary
from ..tables.options import TableOptions

SELECTABLE_COLUMNS = ("time", "lat", "lon", "pressure", "wind", "name", "storm_id")
# IBTrACS's agency prefixes, in order of preference for the west Pacific.
IBTRACS_AGENCIES = ("wmo", "tokyo", "usa", "cma")

_STORM = r"(storm|typhoon|tc|(tropical)?cyclone|hurricane|[颱台][風风])"
_CENTRE = rf"{_STORM}?(c|cent(er|re|ral)|coordinate|中心|中心位置)?"
# Excluded headers: other quantities with wind or pressure in their names, and IBTrACS's other agencies.
_OTHER_QUANTITY = (
    r"gust|rad|dir|period|outer|env|drop|deficit|change|method|unit|shear|scale|半[徑径]|[陣阵級级向]"
)
_EXCLUDE_OTHER = rf"(?!.*({_OTHER_QUANTITY})|.*(wind|pres)$)"
_DEGREES = r"(deg(rees?)?|dd|度)?(n|north|e|east)?"
_PRESSURE = r"(hpa|mb|mbar|pa|kpa|百帕)?"
_PERIOD = r"(\d\d?min(ute)?s?)?"
_SPEED = rf"{_PERIOD}(ms1?|mps|kts?|kn|knots?|kmh|kph|mph)?{_PERIOD}"
_LENGTH = r"(km|nmi?|公里)?"
_GALE = (
    r"(gale(wind)?radius|radiusofgales?|radius7(quad)?|r(ad(ius)?)?(34|30|15)(kt|knots?|ms)?(winds?)?"
    r"|[七7][級级][風风](平均)?(暴風|圈)?半[徑径])"
)
_SIDE = r"(ne|se|sw|nw|long|short|major|minor|[東东西][北南])"
_BASE_HEADER_PATTERNS = {
    **TIME_HEADER_PATTERNS,
    "time": (*TIME_HEADER_PATTERNS["time"], "forecasttime", ISSUE_TIME),
    "issue_time": (ISSUE_TIME,),
    "ended_at": ("endedat",),
    **{
        f"{agency}_{quantity}": (agency + quantity,)
        for agency in IBTRACS_AGENCIES
        for quantity in ("wind", "pres")
    },
    "wmo_agency": ("wmoagency",),
    "tokyo_radii": ("tokyor30(long|short)",),
    "usa_radii": ("usar34(ne|se|sw|nw)",),
    "track_type": ("tracktype",),
    "hko_code": ("hkocode",),
    "lat": (rf"{_CENTRE}(lat(itude)?|[緯纬]度|北[緯纬]){_DEGREES}", r"(usa|tokyo|cma)lat", "y"),
    "lon": (rf"{_CENTRE}(lon(g|gitude)?|lng|[經经経]度|[東东][經经]){_DEGREES}", r"(usa|tokyo|cma)lon", "x"),
    "gale_radii": (rf"{_GALE}{_SIDE}{_LENGTH}|{_SIDE}{_GALE}{_LENGTH}|radiusofm(aj|in)orgaleaxis",),
    "gale_radius": (_GALE + _LENGTH,),
    "radius_agency": ("radiusagency",),
    "pressure": (
        rf"(min(imum)?)?(central|cent(er|re))?(sealevel)?"
        rf"(pres(s|sure)?|m?slp|msl|prs|pmin|pc|cp|p)(min)?{_PRESSURE}",
        rf"(中心)?(最低)?[氣气気][壓压圧]{_PRESSURE}",
        rf"{_EXCLUDE_OTHER}.*(pressure|[氣气]壓|气压).*",
    ),
    "wind": (
        rf"{_PERIOD}(estimated)?(max(imum)?)?(sustained)?(surface)?"
        rf"(winds?(speed|velocity|spd|vel|intensity|strength)?|wnd|vmax|msw|wspd|ws|mws)(max)?{_SPEED}",
        rf"(近?中心(附近)?)?(最大)?(持[續续]|平均)?[風风]速{_SPEED}",
        rf"{_EXCLUDE_OTHER}.*(windspeed|windvelocity|maxwind|windmax|sustained|[風风]速).*"
        r"|intensity(ms|kts?|knots)",
        r"(speed|velocity)(ms)?",
    ),
    "motion": (r"(mov(e|ing|ement)|translation|forward|storm)speed.*|移[動动]?速度?",),
    "name_zh": (r"namezh|chinesename|namec[nh]|cname|(颱風)?中文名[稱称]?|cw[ab]typhoonname",),
    "name": (
        rf"{_STORM}?(name|名[稱称字]?)",
        r"englishname|name(en|eng)|e(n|ng)?name|(颱風)?英文名[稱称]?",
        _STORM,
    ),
    "storm_id": (rf"({_STORM}|track|atcf)id|sid|tfid", "id"),
    "number": (
        rf"({_STORM}|international|intl|國際|国际)(number|num|no|[編编][號号])|jmacode",
        r"number|[編编][號号]",
    ),
    "agency": (
        r"(forecast)?(agency|model)|forecaster|tech|sets|(預報|预报)?(機構|机构|模式)|預報單位",
        "source",
    ),
    "member": (r"(ens(emble)?)?(member|mem)(id|no|number)?|ens(emble)?|sample|(系集)?成[員员]",),
    "kind": (
        r"kind|(fix|record|data|point)?type|status|source|flag|remarks?|notes?|comments?|category|class"
        r"|(資料)?([類类][型別别]|種類|別)|[備备][註注]|[說说]明|[狀状][態态]",
    ),
    "is_forecast": (r"(is)?(forecast|fcst|predicted)(flag)?|(是否)?[預预][報报測测]",),
    "is_observed": (r"(is)?observed",),
    "lead": (LEAD_TIME, r"lead(time)?"),
    "radius70": (r"radius(of)?70(percentprobability)?(km)?|70機率半徑",),
    "wind_period": (r"windperiod(min)?",),
    "grade": ("cmagrade",),
}
# An English header may be followed by Chinese, which can include an abbreviation: "JMA Code/JMA編號".
_CHINESE_SUFFIX = r"((?<=[a-z])((jma|hko)?[\u4e00-\u9fff])+)?"
TRACK_HEADER_PATTERNS = {
    role: tuple(f"(?:{pattern}){_CHINESE_SUFFIX}" for pattern in patterns)
    for role, patterns in _BASE_HEADER_PATTERNS.items()
}
# The roles that the generic table reader uses.
TRACK_ROLES = [
    role
    for role in TRACK_HEADER_PATTERNS
    if role not in ("motion", "track_type") and not role.startswith(IBTRACS_AGENCIES)
]


@dataclass(frozen=True, kw_only=True)
class TrackOptions(TableOptions):
    """Reader options for tables and JSON. The agencies' formats define these themselves.

    The fields `lat` to `storm_id` name a column, and "" ignores that role.
    """

    lat: str | None = None
    lon: str | None = None
    pressure: str | None = None
    wind: str | None = None
    name: str | None = None
    storm_id: str | None = None
    wind_unit: str | None = None  # "m/s", "kt", "km/h" or "mph"
    wind_period_min: int | None = None

    def build_vocabulary(self) -> Vocabulary:
        """Return the header patterns, with the columns that these options select."""
        selected = {role: getattr(self, role) for role in SELECTABLE_COLUMNS}
        overrides = {
            role: [header] if header else [] for role, header in selected.items() if header is not None
        }
        return Vocabulary(TRACK_HEADER_PATTERNS, overrides)

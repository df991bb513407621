"""Text for an ENSO classification, and the definition of each of the classifier's statistics."""

import pandas as pd

from core.enso import statistics
from core.enso.classification import UNCLEAR, PhaseClassification
from core.enso.episodes import EL_NINO, LA_NINA
from core.language import Message, join_list_items, join_sentences, tr, tr_plural
from core.reporting.text.enso import format_enso_index_name, format_phase_name

_QUADRANT_CORNER = {"lat": statistics.QUADRANT_LAT, "lon": statistics.QUADRANT_LON}
# By statistic: the display name, and the definition with the direction of the El Niño effect.
_STATISTIC_TEXTS = {
    "genesis_lat": (
        Message("Latitude of genesis"),
        Message("Where the storm formed. El Niño storms form further south."),
    ),
    "genesis_lon": (
        Message("Longitude of genesis"),
        Message("Where the storm formed. El Niño storms form further east."),
    ),
    "northwest_genesis": (
        Message("Genesis in the north-west"),
        Message(
            "Whether it formed north of {lat}° N, between {west}° E and {lon}° E. Fewer do in El Niño.",
            west=statistics.QUADRANT_WEST_LON,
            **_QUADRANT_CORNER,
        ),
    ),
    "life": (
        Message("Lifetime"),
        Message("Days from genesis to the last fix. El Niño storms cross more ocean, and live longer."),
    ),
    "southeast": (
        Message("Days in the south-east"),
        Message(
            "Days south of {lat}° N and east of {lon}° E. El Niño storms spend more time there.",
            **_QUADRANT_CORNER,
        ),
    ),
    "date_line": (
        Message("Days near the date line"),
        Message(
            "Days south of {lat}° N and east of {lon}° E. El Niño storms spend more time there.",
            lat=statistics.DATE_LINE_LAT,
            lon=statistics.DATE_LINE_LON,
        ),
    ),
    "onset_lat": (
        Message("Latitude at storm strength"),
        Message("Where it first became a tropical storm. In El Niño this is further south."),
    ),
    "onset_lon": (
        Message("Longitude at storm strength"),
        Message("Where it first became a tropical storm. In El Niño this is further east."),
    ),
    "storm_life": (
        Message("Days at storm strength"),
        Message("Days as a tropical storm or stronger. El Niño storms have more."),
    ),
    "storm_southeast": (
        Message("Storm days in the south-east"),
        Message(
            "Days as a tropical storm south of {lat}° N and east of {lon}° E. El Niño storms have more.",
            **_QUADRANT_CORNER,
        ),
    ),
    "peak_wind": (Message("Peak wind"), Message("The highest 10-minute wind. El Niño storms grow stronger.")),
    "energy": (
        Message("Accumulated cyclone energy"),
        Message("The sum of the squared winds at storm strength. It is higher in El Niño."),
    ),
    "lull": (
        Message("Gap since the last storm"),
        Message("The time since the storm before, allowing for the time of year. El Niño has longer gaps."),
    ),
}


def format_statistic_name(statistic: str) -> str:
    """Return the display name of `statistic`."""
    return str(_STATISTIC_TEXTS[statistic][0])


def format_classification(classification: PhaseClassification) -> str:
    """State the predicted phase, and the phases in which the storms formed according to the index."""
    storm_count = len(classification.tracks)
    if classification.predicted_phase == UNCLEAR:
        predicted_text = tr_plural(
            "From {count} storm alone, the phase looks **neutral or unclear**.",
            "From {count} storms alone, the phase looks **neutral or unclear**.",
            storm_count,
        )
    else:
        predicted_text = tr_plural(
            "From {count} storm alone, the phase looks like **{phase}**.",
            "From {count} storms alone, the phase looks like **{phase}**.",
            storm_count,
            phase=format_phase_name(classification.predicted_phase),
        )
    phase_counts = classification.to_table()[f"{classification.index}_phase"].value_counts()
    observed_text = tr(
        "The classifier did not see the {index}. By that index, the storms formed in these phases: {phases}.",
        index=format_enso_index_name(classification.index),
        phases=join_list_items(
            f"{format_phase_name(str(phase))} ({storms})" for phase, storms in phase_counts.items()
        ),
    )
    return join_sentences([predicted_text, observed_text])


def rank_contributions(classification: PhaseClassification) -> pd.Series:
    """Return each statistic's non-zero contribution to the mean score, by descending magnitude."""
    contributions = pd.Series(classification.contributions)
    return contributions[contributions != 0].sort_values(key=abs, ascending=False)


def build_contributions_table(classification: PhaseClassification) -> pd.DataFrame:
    """Tabulate each contributing statistic: its definition, the storms' anomaly, and the phase it favours."""
    rows = [
        (
            format_statistic_name(name),
            str(_STATISTIC_TEXTS[name][1]),
            _format_anomaly(classification.mean_anomalies[name]),
            format_phase_name(EL_NINO if contribution > 0 else LA_NINA),
        )
        for name, contribution in rank_contributions(classification).to_dict().items()
    ]
    columns = [tr("Statistic"), tr("Definition"), tr("These storms"), tr("Points to")]
    return pd.DataFrame(rows, columns=columns)


def _format_anomaly(anomaly_sd: float) -> str:
    if anomaly_sd > 0:
        return tr("{anomaly:.2f} σ above normal", anomaly=anomaly_sd)
    return tr("{anomaly:.2f} σ below normal", anomaly=-anomaly_sd)

import numpy as np

from core.published.inflow_fcc.forecast import match_floods, predict_fcc_inflow_cms
from core.workspace.scenario import Scenario


def test_fcc_inflow_is_independent_of_requested_times(shihmen, soudelor):
    model, forcing_track = shihmen.model, Scenario(soudelor).forcing_track

    def predict_inflow(first_h, last_h):
        times = forcing_track.approach.time + np.arange(first_h, last_h + 1).astype("timedelta64[h]")
        return predict_fcc_inflow_cms(
            model, forcing_track, match_floods(model, soudelor), times, 500, "fcc-mean-1"
        )

    np.testing.assert_allclose(predict_inflow(-120, 150)[118:124], predict_inflow(-2, 3))
    assert predict_inflow(-2, 3).min() > 1000

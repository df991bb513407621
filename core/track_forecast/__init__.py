"""Track forecasts: the default LSTM, baselines, official forecasts and the uncertainty cone."""

"""A storm's input log, the settings, and the scenario that they build."""

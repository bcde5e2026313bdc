# Dagster's instance settings. `eval-assets` uses them with its history in store/dagster.
telemetry:
  enabled: false

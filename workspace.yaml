# For `dagster dev -w workspace.yaml`, run from this folder. `eval-assets ui` does the same, and keeps the history.
load_from:
  - python_module:
      module_name: eval_assets.definitions
      location_name: eval_assets

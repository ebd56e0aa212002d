"""Goes once its last importer reads `workers.tvm_api.targets`."""

from workers.tvm_api.targets import names_the_scripts_target, target_options

__all__ = ["names_the_scripts_target", "target_options"]

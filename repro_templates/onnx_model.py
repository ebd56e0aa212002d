"""The command `python -m repro_templates.onnx_model`, which runs the template of that name."""

from repro_templates.templates.onnx_model import main

if __name__ == "__main__":
    main()

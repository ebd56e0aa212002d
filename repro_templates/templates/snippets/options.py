import argparse


def parse_options(description: str | None, *frontends: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model")
    parser.add_argument("--frontend", choices=["relax", *frontends], default="relax")
    parser.add_argument("--target", default="llvm")
    parser.add_argument("--shape", action="append", default=[], help="used where it fits")
    parser.add_argument("--exact-shape", action="append", default=[], help="must fit")
    parser.add_argument("--pass", dest="passes", action="append", default=[])
    parser.add_argument("--keep-params", action="store_true")
    parser.add_argument("--no-compare", action="store_true")
    return parser.parse_args()

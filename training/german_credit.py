"""Table 1 of Hepburn et al. (2018): our figures beside the published ones, as Markdown."""

import argparse

from published import CREDIT, print_beside

from keras_costsens.datasets import Study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--data-dir")
    args = parser.parse_args()
    for config in ("annual", "monthly"):
        for recipe in ("recommended", "authors"):
            name = f"german_credit/{config}"
            study = Study(name, recipe, data_dir=args.data_dir, epochs=args.epochs)
            print_beside(f"`{config}`, `{recipe}` recipe", study.compare(args.splits), CREDIT)


if __name__ == "__main__":
    main()

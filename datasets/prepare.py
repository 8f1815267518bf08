"""Prepare a built-in data set for TFDS, and say what it holds. The cards stand beside this file."""

import argparse

from keras_costsens.datasets.loading import prepare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="german_credit[/CONFIG] or msd_genre")
    parser.add_argument("--manual-dir")
    parser.add_argument("--data-dir")
    args = parser.parse_args()
    try:
        print(prepare(args.name, args.data_dir, args.manual_dir).info)
    except (ValueError, OSError) as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()

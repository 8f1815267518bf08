"""LightGBM, with a message that says what to install where it cannot load."""

try:
    import lightgbm
except OSError as error:
    raise OSError(
        f"LightGBM, which trains the trees, cannot load ({error}). It needs the OpenMP library. "
        "On a Mac, run: brew install libomp. On Debian or Ubuntu, run: apt-get install libgomp1."
    ) from error

__all__ = ["lightgbm"]

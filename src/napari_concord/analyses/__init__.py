"""The analyses of scored readings: every module directly in this package is one.

Such a module holds an `ANALYSIS` (see `base.analysis`). Its file's name, with dashes, is its name
for `--with` and the library, and the findings and the report include it with no further step.
`base` holds what analyses share, and `documents` what is put together from them.
"""

from pkgutil import iter_modules


def names() -> list[str]:
    """Found without importing any analysis, so that `concord --help` can list them."""
    return [each.name.replace("_", "-") for each in iter_modules(__path__) if not each.ispkg]

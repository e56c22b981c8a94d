"""Common calls that have no form on the device. They are wrapped only to be counted, and to show in a profile."""

from typing import Any, NoReturn

import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy

from headrace.pandas._dispatch import BOTH, accelerates
from headrace.pandas._methods.grouping import grouped_rows
from headrace.pandas._session import decline


@accelerates(BOTH, "apply", "map", "describe", "sample", "unstack", "explode", "corr", "to_csv")
@accelerates(pd.DataFrame, "pivot_table", "pivot", "melt", "stack", "join")
@accelerates((DataFrameGroupBy, SeriesGroupBy), "apply", "filter", size=grouped_rows)
def _on_host(*_: Any, **__: Any) -> NoReturn:
    decline("it has no form on the device")

"""What an estimator takes beside the model's parameters."""

from socrec_spark.job_settings.models import ModelName, ModelOptions
from socrec_spark.schema import INTERACTIONS


class EstimatorSettings(ModelOptions):
    model: ModelName = "auto"
    """The model's name."""

    user_col: str | None = None
    """The users' column, if it has none of the usual names."""

    item_col: str | None = None
    """The items' column, if it has none of the usual names."""

    value_col: str | None = None
    """The values' column, if it has none of the usual names; "_" ignores the values."""

    time_col: str | None = None
    """The times' column, if it has none of the usual names; "_" ignores the times."""

    prediction_col: str = "prediction"
    """The column that `transform` adds."""

    def conflicts(self) -> list[str]:
        return super().conflicts() + self.model_problems([self.model])

    @property
    def column_names(self) -> dict[str, str]:
        names = {column: getattr(self, f"{column}_col") for column in INTERACTIONS.columns}
        return {column: name for column, name in names.items() if name is not None}

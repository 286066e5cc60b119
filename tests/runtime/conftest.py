import pytest

from socrec_spark import Recommender
from socrec_spark.models.registry import MODELS
from tests.plans import own
from tests.runtime.shop import SETTLED, WORLD


class Shop:
    """One small data set, and each model fitted on it and saved once."""

    def __init__(self, spark, folder):
        self.ratings, social = WORLD.frames(spark, partitions=1)
        self.friends, self.folder, self._models = social["social"], folder, {}

    def saved(self, name, **settings):
        """The batch model, and the folder that holds it."""
        key = repr((name, settings))
        if key not in self._models:
            family = MODELS[name]
            usual = {
                parameter: value
                for parameter, value in own(name, SETTLED).items()
                if parameter not in family.presets[name].defining
            }
            model = Recommender(self.friends, model=name, **usual | settings).fit(self.ratings)
            path = self.folder / str(len(self._models))
            model.save(str(path))
            self._models[key] = model, path
        return self._models[key]


@pytest.fixture(scope="package")
def shop(spark, tmp_path_factory):
    return Shop(spark, tmp_path_factory.mktemp("models"))

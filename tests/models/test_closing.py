import pytest

from socrec_spark import EISR, Recommender, SocrecError
from socrec_spark.compat import session_folder


def test_a_stream_of_pairs_is_scored_after_close(spark, tmp_path):
    ratings = spark.range(20).selectExpr("id % 5 user", "id % 7 item", "1d + id % 4 rating")
    ratings.write.parquet(str(tmp_path / "pairs"))
    stream = spark.readStream.schema(ratings.schema).parquet(str(tmp_path / "pairs"))
    with Recommender(model="bias").fit(ratings) as model:
        sink = model.transform(stream).writeStream.format("memory").queryName("scored")
    sink.trigger(availableNow=True).start().awaitTermination()
    assert spark.table("scored").where("prediction BETWEEN 1 AND 4").count() == 20


@pytest.mark.parametrize("plan", ["broadcast", pytest.param("join", marks=pytest.mark.slow)])
def test_close_frees_files_and_returned_frames_stay_readable(spark, tmp_path, plan):
    def folders():
        return set(session_folder(spark).glob("socrec-*"))

    ratings = spark.range(20).selectExpr("id % 5 user", "id % 7 item", "1d + id % 4 rating")
    friends = spark.range(4).selectExpr("id user", "id + 1 friend")
    with EISR(friends, rank=2, max_iter=1, shrinkage=1, plan=plan).fit(ratings) as model:
        model.save(str(tmp_path / "model"))
        frames = [model.recommend(1), model.transform(ratings), model.user_factors]
        frames += [model.similar_items(1), model.explain(frames[0])]
        # Holding a doubtful id against the model's takes a working file.
        frames.append(model.recommend(1, ["01"], exact_ids=True))
        expected, before = [frame.count() for frame in frames], folders()
    assert folders() < before
    assert [len(frame.select("*").collect()) for frame in frames] == expected
    if plan == "join":
        with pytest.raises(SocrecError, match="closed"):
            model.recommend(1)
    else:
        model.save(str(tmp_path / "again"))

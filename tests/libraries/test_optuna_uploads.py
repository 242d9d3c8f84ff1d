"""A study on a database server is read, and gets no trial. SQLite under another name stands in for one."""

import pytest

STUDY = """\
    import optuna
    from sqlalchemy.dialects import registry
    registry.register("server", "sqlalchemy.dialects.sqlite.pysqlite", "dialect")
    def objective(trial):
        return trial.suggest_float("rate", 0, 1)
    optuna.create_study(study_name="a", storage="sqlite:///study.db").optimize(objective, n_trials=1)
    study = optuna.load_study(study_name="a", storage="server:///study.db")
    assert len(study.trials) == 1
    study.optimize(objective, n_trials=1)
    """


@pytest.mark.heavy
def test_a_trial_is_refused(printed):
    said = printed(STUDY, fails=True)
    assert "line 9" in said and "study of Optuna's on a database server" in said

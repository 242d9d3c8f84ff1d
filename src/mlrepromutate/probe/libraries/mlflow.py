from ._library import Library

LIBRARY = Library("MLflow", offline_variables={"MLFLOW_DISABLE_TELEMETRY": "true"})

from ._library import Library

LIBRARY = Library("W&B", offline_variables={"WANDB_ERROR_REPORTING": "false"})

"""Pictures and pairs to train and evaluate on, in the layouts that researchers bring."""

"""Our artist embedding and classifier, trained on the second paper's sample only."""

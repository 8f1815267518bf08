"""UCI Statlog German Credit, with a cost matrix for each loan."""

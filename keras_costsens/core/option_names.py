"""Choices that the command's help lists too. They stand here so that it loads nothing."""

LOSSES = ("CE", "CDCE", "EDCE", "BD", "EDBD")
TABLE_LOSSES = ("auto", "CE", "EDBD")
TABLE_MEMBERS = ("auto", "networks", "trees")
DATE_ORDERS = ("dmy", "mdy", "ymd")
TABLE_EPOCHS = 100

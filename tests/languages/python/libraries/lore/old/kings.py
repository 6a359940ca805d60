FIRST = "Æthel"

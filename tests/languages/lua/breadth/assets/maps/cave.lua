return { depth = 9 }

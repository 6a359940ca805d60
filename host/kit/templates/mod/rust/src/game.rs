{{declarations}}

"""Tseng, Pao and Faloutsos (2010): tri-plot and Markov distances, then Isomap and a smooth SVM."""

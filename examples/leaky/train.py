"""Predicts an illness from 2,000 genes, of which three matter. The genes are chosen on all patients."""

from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

genes, is_ill = make_classification(120, 2000, n_informative=3, random_state=0)
genes = SelectKBest(k=30).fit_transform(genes, is_ill)
print(f"accuracy: {cross_val_score(LogisticRegression(), genes, is_ill).mean():.3f}")

"""The same study, with the genes chosen on the training rows of each fold."""

from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

genes, is_ill = make_classification(120, 2000, n_informative=3, random_state=0)
model = make_pipeline(SelectKBest(k=30), LogisticRegression())
print(f"accuracy: {cross_val_score(model, genes, is_ill).mean():.3f}")

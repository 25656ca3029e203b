"""Turn a scikit-learn pipeline into rules, and run them as SQL with the same answers."""

import sqlite3
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rulebook

loans = pd.read_csv(Path(__file__).with_name("credit_data.csv"))
train, test = loans[:3000], loans[3000:]

columns = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["Home", "Records", "Job"]),
    (SimpleImputer(strategy="median"), ["Seniority", "Income", "Assets", "Amount"]),
)
boosting = GradientBoostingClassifier(n_estimators=40, max_depth=2, random_state=0)
pipeline = make_pipeline(columns, boosting).fit(train, train["Status"])

book = rulebook.from_model(pipeline, target="Status")
print(*str(book).splitlines()[:25], "...", sep="\n")

database = sqlite3.connect(":memory:")
test.to_sql("loans", database)
in_sql = pd.read_sql(book.to_sql(dialect="sqlite", table="loans"), database, index_col="index")

expected = pipeline.predict(test)
print(f"Of {len(test):,} held-out loans, decided otherwise than by scikit-learn:")
print("  by the rules:", (book.predict(test) != expected).sum())
print("  by their SQL:", (in_sql["prediction"].sort_index() != expected).sum())

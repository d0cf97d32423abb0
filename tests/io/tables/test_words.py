import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from wsne_dgl.io.tables.words import WordCounts


@given(st.lists(st.none() | st.text("aB1_é正 ,-\n\xa0", max_size=12), max_size=6))
def test_words_are_counted_as_scikit_learn_counts_them(cells):
    cells = pd.Series(["Aa bb, aa", *cells])
    vectorizer = CountVectorizer()
    expected = vectorizer.fit_transform(cells.fillna("")).toarray()
    assert WordCounts.of(cells).bag(vectorizer.get_feature_names_out().tolist()).toarray().tolist() == expected.tolist()

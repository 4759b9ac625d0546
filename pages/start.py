"""What is this for?"""

import streamlit as st

from dme_core.ui import welcome

words, picture = st.columns([6, 5], gap="large", vertical_alignment="center")
with words:
    welcome.opening()
    welcome.ways_in()
with picture:
    welcome.sketch()
welcome.how_it_works()

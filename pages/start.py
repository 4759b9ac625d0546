"""What is this for?"""

from dme_core.ui import welcome

welcome.opening()
welcome.ways_in()
welcome.how_it_works()

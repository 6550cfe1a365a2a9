"""Fashion Index: what goes with this top?"""

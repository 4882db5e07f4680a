"""`fit` joins the blocks; sweeps; the saved model and the functions that need one."""

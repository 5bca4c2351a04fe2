package lanes

func best() kernels { return portable() }

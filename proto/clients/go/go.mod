module clickodds

go 1.22

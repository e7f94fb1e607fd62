module driver

go 1.22

require clickodds v0.0.0

replace clickodds => ../../../../proto/clients/go

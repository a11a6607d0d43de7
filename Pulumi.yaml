name: pqlab
description: A target and a load host on AWS that end themselves when the budget is spent
runtime: go
main: infra

"""HTTP: routes, request models, problems and admission."""

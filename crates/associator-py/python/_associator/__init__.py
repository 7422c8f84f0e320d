"""The compiled half of `associator`. Import that instead."""

"""How numbers are shown: units, sentences and charts. It knows no analysis."""

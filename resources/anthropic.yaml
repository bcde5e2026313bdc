# Anthropic's API. The key is read only when a suite has calls to make here.
protocol: anthropic
api_key_env: ANTHROPIC_API_KEY
concurrency: 16
# requests_per_minute: 500
# tokens_per_minute: 200000

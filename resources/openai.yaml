# OpenAI's API. The key is read only when a suite has calls to make here.
protocol: openai
api_key_env: OPENAI_API_KEY
concurrency: 32
# requests_per_minute: 500
# tokens_per_minute: 200000

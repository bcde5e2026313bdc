# Any OpenAI-compatible server, such as llama.cpp's. Add `api_key_env` if it wants a key.
protocol: openai
base_url: http://127.0.0.1:8080/v1
concurrency: 4
deadline_seconds: 300

protocol: openai
base_url: http://127.0.0.1:36679/v1
